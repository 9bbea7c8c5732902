// The service's routes. Every path is relative, so the console works behind a path prefix.

import { parseJson, request } from "./http.js";

const json = async (path, options) => parseJson(await request(path, options));

const post = (path, sent, signal) => json(path, { body: JSON.stringify(sent), signal });

export const getSession = (signal) => json("session", { signal });

export const getTasks = async (signal) => (await json("tasks", { signal })).tasks;

export const getTask = (task, signal) => json(`tasks/${task}`, { signal });

/** With no `model`, it is the one that is in service at this moment. */
async function modelPath(task, model, signal) {
  return `tasks/${task}/models/${model || (await getTask(task, signal)).default_model}`;
}

export const getCard = async (task, model, signal) =>
  json(await modelPath(task, model, signal), { signal });

export const getCardReport = async (task, model, signal) =>
  json(`${await modelPath(task, model, signal)}/report`, { signal });

export const predict = (question, signal) =>
  post("predict", { ...question, explain: true }, signal);

export const searchRecords = (query, signal) => post("predictions/search", query, signal);

export const getRecord = (id, signal) => json(`predictions/${id}`, { signal });
