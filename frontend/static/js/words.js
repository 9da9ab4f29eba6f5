/** Text, numbers and times in the page's language. */

export const LANGUAGE = document.documentElement.lang;

/** @type {{gettext(text: string): string, ngettext(one: string, many: string, count: number): string} | undefined} */
const catalogue = Reflect.get(window, "django"); // English pages load none
/** @type {Map<string, Intl.NumberFormat>} making one takes far longer than using it */
const formats = new Map();

/**
 * Translates it, and fills each `{name}`.
 * @param {string} text a literal, so that `make messages` finds it
 * @param {Record<string, string | number>} [values]
 * @returns {string}
 */
export function t(text, values = {}) {
  return fill(catalogue?.gettext(text) ?? text, values);
}

/**
 * As `t`, in the form that suits the count, which also fills `{count}`.
 * @param {string} one
 * @param {string} many
 * @param {number} count
 * @param {Record<string, string | number>} [values]
 * @returns {string}
 */
export function tn(one, many, count, values = {}) {
  const text = catalogue?.ngettext(one, many, count) ?? (count === 1 ? one : many);
  return fill(text, { count: spelled(count, {}), ...values });
}

/**
 * `toFixed`, with the language's decimal mark. It is for reading, and not for an input's value.
 * @param {number} value
 * @param {number} digits
 * @returns {string}
 */
export function fixed(value, digits) {
  return spelled(value, { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false });
}

/**
 * @param {number} share from 0 to 1
 * @param {number} [digits]
 * @returns {string}
 */
export function percent(share, digits = 0) {
  return spelled(share, { style: "percent", minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/**
 * @param {number} value
 * @param {Intl.NumberFormatOptions} [options]
 * @returns {string}
 */
export function spelled(value, options = {}) {
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat(LANGUAGE, options);
  formats.set(key, format);
  return format.format(value);
}

/**
 * @param {string} text
 * @param {Record<string, string | number>} values
 */
function fill(text, values) {
  return text.replace(/\{(\w+)\}/g, (slot, name) => String(values[name] ?? slot));
}
