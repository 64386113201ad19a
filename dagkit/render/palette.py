"""The colours and the typeface of every picture and page.

The hues are Okabe and Ito's, which colour-blind readers can tell apart, darkened to read as text on
white. Colours that meet in one picture differ in lightness too, and no meaning rests on colour alone:
a line's weight, a dash or a marker's shape always repeats it.
"""

INK = "#1c2530"
MUTED = "#5d6875"  # secondary text
GREY = "#98a1ab"  # marks in the background: the naive figure, placebos, "before"
RULE = "#dfe3e8"  # grid lines
BLUE = "#005a96"  # the answer, the treated, a causal path
SKY = "#7dbfe8"  # the controls
PALE = "#dcecf7"  # an interval's band
ORANGE = "#e0700f"  # bias, a failed check, the counterfactual
RUST = "#a84a00"  # ORANGE for text
GREEN = "#007a5a"  # a path closed, a check passed
PURPLE = "#a4508b"

SANS = "Helvetica,Arial,Liberation Sans,sans-serif"

SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, GREY)
