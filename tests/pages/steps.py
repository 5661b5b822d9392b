"""What several tests do, in a user's words."""

import random

WORDS = {"ham": "dinner tonight home see", "spam": "winner prize free claim"}


def messages(classes=("ham", "spam"), count=60):
    """A CSV file of short texts, whose first cell says which row it is."""
    draw, lines = random.Random(0), ["message,kind"]
    for row in range(count):
        vocabulary = list(WORDS.values())[row % 2].split()
        words = " ".join(draw.choices([*vocabulary, "you", "the", "now"], k=7))
        lines.append(f"<i>note{row}</i> {words},{classes[row % 2]}")
    return "\n".join(lines).encode()


def trees(count=60):
    """A CSV file of measurements, with its label in `class`."""
    draw, lines = random.Random(0), ["width,height,plot,soil,class"]
    for row in range(count):
        width, height = (round(draw.gauss(row % 2, 0.8), 3) for _ in range(2))
        soil = draw.choice(["clay", "sand"])
        lines.append(f"{width},{height},{draw.randrange(4)},{soil},{('oak', 'elm')[row % 2]}")
    return "\n".join(lines).encode()


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("File", exact=True).set_input_files(file)


def sign_in(page, token):
    page.get_by_label("Access token").fill(token)
    press(page, "Sign in")


def split_words(page):
    """The words that a line break runs through."""
    return page.evaluate(
        """() => {
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
            const [range, split] = [new Range(), []];
            while (texts.nextNode()) {
                if (!texts.currentNode.parentElement.checkVisibility()) continue;
                for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
                    range.setStart(texts.currentNode, word.index);
                    range.setEnd(texts.currentNode, word.index + word[0].length);
                    const lines = new Set([...range.getClientRects()].map(({ top }) => top));
                    if (lines.size > 1) split.push(word[0]);
                }
            }
            return split;
        }"""
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def add_strategy(page, name):
    press(page, "Add a strategy")
    page.get_by_label("Search strategies").fill(name)
    page.keyboard.press("Enter")


def run(page):
    """Submit the form, and return the new experiment's id."""
    press(page, "Run experiment")
    page.wait_for_url(lambda url: "/experiments/new" not in url)
    return page.url.rpartition("/")[2]


def rows_of(page, table):
    return page.get_by_role("region", name=table, exact=True).locator("tbody tr")


def drawn(page, chart):
    """The points of each line and mark of a chart, as Chart.js holds them."""
    return page.evaluate(
        """(id) => Chart.getChart(document.querySelector(`#${id} canvas`)).data.datasets
            .map(({line, data, pointStyle}) => ({label: line?.label, shape: pointStyle, data}))""",
        chart,
    )
