// The service's routes. Every path is relative, so the console works behind a path prefix.

import { parseJson, request, ServiceError } from "./http.js";

const REPORT_PATIENCE_MS = 300_000;

const json = async (path, options) => parseJson(await request(path, options));

const post = (path, sent, signal) => json(path, { body: JSON.stringify(sent), signal });

const withoutBlanks = (query) =>
  Object.fromEntries(Object.entries(query).filter(([, value]) => value));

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

export const searchRecords = (query, signal) =>
  post("predictions/search", withoutBlanks(query), signal);

export const getRecord = (id, signal) => json(`predictions/${id}`, { signal });

export async function postOutcome(task, outcome, signal) {
  const [{ errors }] = (await post("outcomes", { task, outcomes: [outcome] }, signal)).results;
  if (!errors) return;
  const reasons = errors.map(({ display, message }) => display ?? message).join(" ");
  throw new ServiceError("The outcome was not recorded", reasons, errors);
}

export const getMonitoring = (task, scope, signal) =>
  json(`tasks/${task}/monitoring/report?${new URLSearchParams(withoutBlanks(scope))}`, {
    signal,
    timeout: REPORT_PATIENCE_MS,
  });

export const acknowledgeAlarm = (task, alarm, signal) =>
  post(`tasks/${task}/monitoring/acknowledge`, { alarm }, signal);
