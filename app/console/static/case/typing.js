// What a clinician types as a number, turned into what the service reads.

const DECIMAL_COMMA = /^[+-]?\d*,\d+$/;
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

const tidy = (typed) => typed.trim().replace(/^[−–]/, "-");

/** A comma that can only be a decimal one becomes a point. The service refuses any other. */
export function asSent(typed) {
  const text = tidy(typed);
  return DECIMAL_COMMA.test(text) && !MAYBE_THOUSANDS.test(text) ? text.replace(",", ".") : text;
}

/** What to say of text that the service could not read as a number. */
export function whyUnreadable(typed) {
  const text = tidy(typed);
  return MAYBE_THOUSANDS.test(text)
    ? `This could mean ${text.replace(",", "")} or ${text.replace(",", ".")}. Type the one you mean.`
    : "Enter a plain number with no unit, or leave it blank.";
}
