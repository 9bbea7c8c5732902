// Reads the CSV that the service writes: commas, double quotes and line feeds.

export function* records(text) {
  const cell = /(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))(,|\n|$)/y;
  let record = [];
  while (cell.lastIndex < text.length) {
    const [, quoted, plain, end] = cell.exec(text);
    record.push(plain ?? quoted.replaceAll('""', '"'));
    if (end !== ",") {
      yield record;
      record = [];
    }
  }
}
