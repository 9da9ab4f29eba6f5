/** The home page's short way in: dropped photos become a dataset, and the first opens in the viewer. */

import { call } from "../api.js";
import { part } from "../dom.js";
import { uploadTo } from "../upload.js";
import { t } from "../words.js";

const PROJECT_NAME = t("Restoration");

/** @param {import("../dropzone.js").Picked[]} picked */
async function newDataset(picked) {
  /** @type {{results: {id: string, name: string, role: string}[]}} */
  const { results } = await call("GET", "/api/v1/projects/?page_size=1000");
  const own = results.find(({ name, role }) => name === PROJECT_NAME && role === "owner");
  const project = own ?? (await call("POST", "/api/v1/projects/", { name: PROJECT_NAME }));
  const first = picked[0].name.slice(0, 150);
  const name = picked[1] ? t("{first} and {others} more", { first, others: picked.length - 1 }) : first;
  return (await call("POST", "/api/v1/datasets/", { project: project.id, name })).id;
}

/**
 * @param {string} dataset
 * @returns {Promise<string>} the first picture's viewer; or with none, the page that says why
 */
async function pageOf(dataset) {
  await call("GET", `/api/v1/datasets/${dataset}/wait/`);
  const { results } = await call("GET", `/api/v1/items/?dataset=${dataset}&kind=image&page_size=1`);
  return results.length ? `/pictures/${results[0].id}/` : `/datasets/${dataset}/`;
}

uploadTo(part("restore-drop"), newDataset, pageOf);
