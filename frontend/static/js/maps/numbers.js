/** Numbers as surveyors type and read them. */

import { fixed, spelled, t } from "../words.js";

/**
 * Takes 4512300.25, 4512300,25, 4 512 300,25 and 4.512.300,25. A lone comma or point is decimal.
 * @param {string} text
 * @returns {number} NaN if it is none
 */
export function parseNumber(text) {
  const bare = text.replace(/[\s']/g, "").replace("−", "-");
  if (/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(bare)) return Number(bare.replace(",", "."));
  const grouped = /^([-+]?\d{1,3}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/.exec(bare);
  return grouped ? Number(`${grouped[1].replace(/[.,]/g, "")}.${grouped[3] ?? 0}`) : NaN;
}

/**
 * @param {HTMLInputElement} input marked as invalid if it holds no number
 * @returns {number | null} null if it is empty
 */
export function readNumber(input) {
  const number = input.value.trim() ? parseNumber(input.value) : null;
  input.setCustomValidity(Number.isNaN(number) ? t("Type a number, such as 4512300,25.") : "");
  return number;
}

/**
 * @param {number | null | undefined} value
 * @param {number} digits
 */
export function fixedOrBlank(value, digits) {
  return typeof value === "number" ? fixed(value, digits) : "";
}

/** @param {number} value with every digit, so that `parseNumber` reads the same number back */
export const inFull = (value) => spelled(value, { maximumFractionDigits: 20, useGrouping: false });
