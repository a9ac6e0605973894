// Users' text only ever enters the page as text nodes.
const FLAGS = {
  "only-drops-words": "It only leaves words out.",
  "loses-number": "A number of the source is missing.",
  "loses-negation": "A negation of the source is missing.",
  "adds-negation": "It adds a negation.",
  "loses-verbatim": "An address, a number, a name or a term is missing.",
  "unfaithful": "It may not say the same as the source.",
  "unfinished": "The model did not finish the sentence.",
  "loops": "The model ran on, or repeated itself.",
  "drops-text": "The model left out too much.",
  "no-candidate": "A sentence was not rewritten, as no output was good enough.",
  "too-long": "A sentence was not rewritten, as it is too long for the model.",
  "no-words": "There are no words that the model could rewrite.",
  "code": "Code is left as it is.",
  "correction": "It is a correction that the model was given for this very sentence.",
  "lookup": "It was rewritten word by word, from a table.",
};
const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
let language = "", latest = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(message, isError = false) {
  Object.assign($("status"), { textContent: message, className: isError ? "error" : "" });
}

async function call(path, body) {
  const key = $("key").value.trim();
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const sent = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { headers, ...sent }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) {
    $("key-field").hidden = false;
    $("key").focus();
    throw new Error(key ? "That key is wrong." : "This server needs its key.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function describe() {
  if ($("about").textContent) return;
  const model = await call("model"), scores = model.scores;
  const size = model.parameters ? `, with ${count(model.parameters)} parameters` : "";
  const pairs = model.pairs ? `, trained on ${count(model.pairs)} pairs` : "";
  const [metric, unit] = model.mode === "rewrite" ? ["bleu", "BLEU"] : ["ibleu", "iBLEU"];
  const score = (system) => scores.systems[system][metric].toFixed(1);
  const scored = scores
    ? `On ${count(scores.sentences)} held-out ${scores.split} sentences it scores ${score("model")} ` +
      `${unit}, and copying the source scores ${score("copy")}.`
    : "It holds no score on held-out pairs.";
  document.title = $("name").textContent = model.name;
  $("about").textContent = `The model is ${model.architecture}${size}${pairs}. ${scored}`;
  $("style").append(...model.styles.map((s) => new Option(s || "none", s, false, s === model.style)));
  $("style-field").hidden = model.styles.length < 2;
  language = model.language === "und" ? "" : model.language;
}

function marked({ before, after, changed }) {
  if (!changed) return [after];
  const [old, added] = [before.trimStart(), after.trimStart()];
  const space = /^\s/.test(after || before) ? " " : "";
  return [space, old && element("del", {}, old), added && element("ins", {}, added)];
}

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP, only a local page has the clipboard. Others can still copy a selection.
    getSelection().selectAllChildren(button.parentElement.querySelector(".text"));
    if (!document.execCommand("copy")) return say("The text is selected; copy it yourself.");
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function output({ text, flags, edits }) {
  const line = (className, ...parts) => element("p", { className, dir: "auto", lang: language }, ...parts);
  const isEdited = edits.some((edit) => edit.changed);
  const marks = isEdited ? line("marked", ...edits.flatMap(marked)) : element("p", { className: "marked" }, "No word was changed.");
  const notes = flags.map((flag) => element("p", { className: "flag" }, FLAGS[flag] ?? flag));
  const button = element("button", { type: "button", onclick: () => copy(text, button) }, "Copy");
  return element("div", { className: "output" }, element("div", {}, line("text", text), marks, ...notes), button);
}

async function paraphrase(event) {
  event.preventDefault();
  const asked = ++latest;
  say("Working…");
  try {
    await describe();
    const request = { texts: $("text").value.split("\n"), n: Number($("n").value), edits: true };
    if ($("style").value) request.style = $("style").value;
    for (const id of ["keep", "avoid"]) {
      const words = $(id).value.split(/[,，、،]/).map((word) => word.trim()).filter(Boolean);
      if (words.length) request[id] = words;
    }
    const results = (await call("paraphrase", request)).results.filter((r) => r.paraphrases.length);
    if (asked !== latest) return;
    $("results").replaceChildren(...results.map((r) => element("li", {}, ...r.paraphrases.map(output))));
    say(results.length ? "Below each output, removed words are struck through and new ones underlined." : "Type some text first.");
  } catch (error) {
    if (asked !== latest) return;
    $("results").replaceChildren();
    say(error.message, true);
  }
}

const start = () => describe().then(() => say(""), (error) => say(error.message, true));
$("form").onsubmit = paraphrase;
$("key").onchange = start;
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("form").requestSubmit();
};
start();
