"""Word boundaries found on the spot, against those of the whole text."""

import random
from itertools import accumulate

from esplan.executor.highlight import boundaries


def test_shortcuts_find_the_boundaries_of_the_rules():
    chance = random.Random(1)
    for _ in range(600):
        text = "".join(
            chance.choices("aab   1.,;:'-()[]{}\n\r\t%$é\u0301\u00a0\u2028", k=chance.randint(1, 16))
        )
        pieces = boundaries._WORD.findall(boundaries._word_classes(text))
        whole = boundaries.Boundaries(list(accumulate(map(len, pieces), initial=0)))
        for offset in range(len(text) + 1):
            assert boundaries.Words(text).before(offset) == whole.before(offset), text
            assert boundaries.Words(text).after(offset) == whole.after(offset), text
