"""Bars as SVG, in colours that can be read on a light page and on a dark one."""

from html import escape

NAMES_WIDTH, PANEL_WIDTH, FIGURE_WIDTH, TOP, ROW = 320, 150, 52, 46, 24
TEXT, FIRST, OTHERS = "#768390", "#2f81f7", "#9aa4af"


def _text(x, y, words, more=""):
    return f'<text x="{x:.0f}" y="{y}"{more}>{escape(words)}</text>'


def bars(names, panels):
    """A panel is (title, hint, figures, format), with a figure for each name. The first name stands out."""
    bold = ' font-weight="bold"'
    parts = [_text(4, TOP + ROW * row + 12, name, bold * (row == 0)) for row, name in enumerate(names)]
    for column, (title, hint, figures, layout) in enumerate(panels):
        x = NAMES_WIDTH + PANEL_WIDTH * column
        parts += [_text(x, 16, title, bold), _text(x, 33, hint, ' font-size="11"')]
        for row, figure in enumerate(figures):
            y, length = TOP + ROW * row, (PANEL_WIDTH - FIGURE_WIDTH) * figure / max(figures)
            parts.append(f'<rect x="{x}" y="{y}" width="{length:.1f}" height="15" fill="{OTHERS if row else FIRST}"/>')
            parts.append(_text(x + length + 5, y + 12, format(figure, layout)))
    width, height = NAMES_WIDTH + PANEL_WIDTH * len(panels), TOP + ROW * len(names)
    frame = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = f'font-family="Helvetica,Arial,sans-serif" font-size="13" fill="{TEXT}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>', *parts, "</svg>\n"])
