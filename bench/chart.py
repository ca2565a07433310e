"""Draws the ratios to the peer, as SVG."""

from html import escape

LEFT, WIDTH, ROW = 330, 420, 26


def draw(ratios: list[tuple[str, float]]) -> str:
    scale = WIDTH / max(ratio for _, ratio in ratios)
    height = ROW * (len(ratios) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 20} {height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20">Times as fast as python-crfsuite</text>',
    ]
    for index, (name, ratio) in enumerate(ratios):
        top, bar = ROW * index + 34, round(ratio * scale)
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{bar}" height="18" fill="#7fa8d9"/>',
            f'<text x="{LEFT + 6}" y="{top + 14}">{ratio:.0f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
