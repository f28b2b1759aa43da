// Words and elements. Text from the data enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Text as it is searched: without case or accents. */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most
    ? `${letters
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

/** An ISO 8601 time, as people write it. */
const readableTime = (time) => time.replace(/T(\d\d:\d\d)\S*/, " $1");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A line with a dot of colour, a name and an aside. */
function headline(color, name, aside = "") {
  const swatch = element("span", "swatch");
  swatch.style.background = color;
  return element(
    "span",
    "headline",
    swatch,
    element("span", "name", name),
    element("span", "quiet", aside),
  );
}

/** A line below a headline, or nothing if there is nothing to say. */
const detail = (text, className = "") => (text ? element("span", `detail ${className}`, text) : "");

const tooltip = {
  box: byId("tooltip"),

  show(pointer, ...lines) {
    const { box } = this;
    box.replaceChildren(...lines);
    box.hidden = false;
    const beside = (at, size, room) =>
      Math.max(0, at + size + 24 > room ? at - size - 14 : at + 14);
    const x = beside(pointer.clientX, box.offsetWidth, innerWidth);
    const y = beside(pointer.clientY, box.offsetHeight, innerHeight);
    box.style.transform = `translate(${x}px, ${y}px)`;
  },

  hide() {
    this.box.hidden = true;
  },
};
