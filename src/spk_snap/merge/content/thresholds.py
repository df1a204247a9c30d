"""Every number by which the content merge guesses. None may drop text, since the audit checks each result."""

#: A line or an element of a list is still the same one, edited, while it has this share of its words or keys.
SAME_NODE_SHARE = 0.5
#: Two lines that the sides added in one place are versions of one line if they share more of their words.
SAME_ADDITION_SHARE = 0.75
#: A line with this many letters is not added by both sides by chance.
TELLING_LINE_LETTERS = 24
#: Once a side has replaced more of a sentence, the other side's words may no longer fit into it.
REWORDED_SENTENCE_SHARE = 1 / 3
#: A shorter line was not broken for its length, so a capital letter on the next one starts a new sentence.
WRAPPED_LINE_CHARACTERS = 60
