"""What a task is, the shipped task files, and the validation of cases against them."""
