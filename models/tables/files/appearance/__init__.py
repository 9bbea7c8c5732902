"""What a spreadsheet shows of a sheet, beyond the values that calamine reads.

calamine knows nothing of hidden rows or number formats, and gives a formula that was never
calculated as empty. So 24% would be read as 0.24, id 00042 as 42, and the formula imputed. It also
allots the whole rectangle that a sheet spans, so the size is checked here, before it reads.
"""
