"""The style of all figures. Classes differ in marker as well as colour, so that they stay distinct in greyscale."""

from matplotlib import font_manager, rcParams

from separatrix.tables.parsing.cells import text_of

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]  # The Okabe-Ito palette.
MARKERS = "so^DvP<X>*"
INK = "#1c2430"

_WIDE_FONTS = {"Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei"}

rcParams["font.family"] = ["DejaVu Sans", *sorted(_WIDE_FONTS & set(font_manager.get_font_names())), "sans-serif"]
rcParams["font.size"] = 9
rcParams["axes.titlelocation"] = "left"
rcParams["axes.spines.top"] = rcParams["axes.spines.right"] = rcParams["legend.frameon"] = False
rcParams["svg.fonttype"] = "none"
rcParams["svg.hashsalt"] = "separatrix"
rcParams["text.parse_math"] = False  # A column called $x$ is not a formula.


def caption(value: object, most: int = 32) -> str:
    """Make a user's text short and printable."""
    text = "".join(character if character.isprintable() else " " for character in text_of(value))
    return text if len(text) <= most else f"{text[: most - 1]}…"
