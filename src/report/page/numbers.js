// Unpacks a report's numbers, and spells them.
"use strict";

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const numbersOf = ({ origin, offsets }) =>
  Array.from(new Float32Array(bytesOf(offsets).buffer), (offset) => origin + offset);

// The shorter of 2500000 and 2.5e6, so that a label never needs more room than its digits.
function numberText(value, digits = 10) {
  const size = Number(Math.abs(value).toPrecision(digits));
  const [plain, scientific] = [String(size), size.toExponential()].map((text) => text.replace("e+", "e"));
  return (value < 0 ? "\u2212" : "") + (plain.length > Math.max(6, scientific.length) ? scientific : plain);
}

// Rounded to a whole number of the power of ten that lies at or below `step`.
function roundedText(value, step) {
  const place = 10 ** Math.floor(Math.log10(step));
  return step > 0 ? numberText(Math.round(value / place) * place) : numberText(value, 4);
}

// As in "1.234 ± 0.056".
function uncertainText(value, deviation) {
  if (!(deviation >= 0)) return numberText(value, 5);
  return `${roundedText(value, Math.max(deviation / 10, Math.abs(value) / 1e4))} ± ${numberText(deviation, 2)}`;
}

