import js from "@eslint/js";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc", "write"];

export default [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property, message: "Text stays text: use dom.js." }))],
      "no-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      eqeqeq: "error",
      semi: "error",
      quotes: ["error", "double", { avoidEscape: true }],
      "max-len": ["error", 160],
      "max-lines-per-function": ["error", 60],
    },
  },
];
