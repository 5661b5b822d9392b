"""An arm's colour, the same in every page and figure."""

# Okabe and Ito's colours, less the yellow and black that vanish on a light or a dark page.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8A8A8A")


def color_and_dash(position: int) -> tuple[str, int]:
    dash, index = divmod(position, len(COLORS))
    return COLORS[index], dash
