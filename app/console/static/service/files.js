// The routes that take and give files. An upload is { task, model, file, choices }.

import { parseJson, request, ServiceError } from "./http.js";

const LINES = "application/x-ndjson";

/** Where that is so, spreadsheets expect semicolons between cells. */
const usesDecimalComma = () => (1.5).toLocaleString(navigator.language).includes(",");

async function send(path, { task, model, file, choices }, more, options) {
  // A browser will not read a file that has changed since it was chosen, nor a folder.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ServiceError("The file cannot be opened", "It may have changed. Choose it again.");
    });
  const fixed = Object.entries({ task: task.name, ...(model && { model }), ...more });
  const query = new URLSearchParams([...fixed, ...choices.entries]);
  return request(`${path}?${query}`, { body: file, timeout: 0, ...options });
}

export const previewFile = async (upload, signal) =>
  parseJson(await send("predict/file/preview", upload, {}, { signal }));

/** The last whole line of `text`, as JSON. */
function lastLine(text) {
  const end = text.lastIndexOf("\n");
  return end < 0 ? {} : parseJson(text.slice(text.lastIndexOf("\n", end - 1) + 1, end));
}

/** `onUpload` gets the share that is sent, and `onCount` the { done, total } of cases scored. */
export async function scoreFile(upload, { onUpload, onCount, signal }) {
  function onText(text) {
    const line = lastLine(text);
    if (line.total) onCount(line);
  }
  // A workbook has no separator of its own to keep.
  const dialect = upload.isWorkbook && usesDecimalComma() ? "semicolon" : "source";
  const more = { messages: true, dialect };
  const options = { expect: LINES, onUpload, onText, signal };
  const { result, errors } = lastLine(await send("predict/file", upload, more, options));
  if (result) return result;
  throw new ServiceError("Scoring was cut short", "The connection ended too soon.", errors);
}

export const writeProfile = (choices, signal) =>
  request(`predict/file/profile?${new URLSearchParams(choices.entries)}`, {
    expect: "text/plain",
    signal,
  });

export const readProfile = async (file, signal) =>
  parseJson(await request("predict/file/profile", { body: file, signal }));

export function getTemplate(task, signal) {
  const delimiter = usesDecimalComma() ? "semicolon" : "comma";
  return request(`tasks/${task}/template?delimiter=${delimiter}`, { expect: "text/csv", signal });
}
