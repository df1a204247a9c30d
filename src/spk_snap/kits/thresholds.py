"""Every number by which a merge or a search for a base guesses, with its reason.

None of them may decide that text is dropped: the audit checks each result, and it has no threshold.
A limit on the size of an input, or on the work spent, stays beside the code that it bounds.
"""

# Finding a base.

#: How many more of a file's lines another release must explain, to be believed over the likely one.
#: One line could be a change of the user's that upstream once made too.
OTHER_RELEASE_LINES = 2
#: A file with this many lines that its own agent never had may have been copied from another agent.
OTHER_AGENT_LINES = 2
#: So many files with a kit's names show that the kit is in use. One or two could be the user's own.
FILES_OF_A_KIT = 3

# Telling what became of a file.

#: A text is another text once this share of its lines is gone: a rewrite, or no version of it at all.
REWRITE_SHARE = 0.5
#: A file of at most this many lines is never a rewrite, since a small edit can change most of it.
SHORT_FILE_LINES = 10
#: A file of fewer lines than this is like too many others to be followed under a new name.
RENAMED_FILE_LINES = 3
#: A command file of at most this many bytes only points to the file that has the command's text.
POINTER_BYTES = 200
#: A line of the user's of this length is not in the installer's output by chance.
USERS_LINE_CHARACTERS = 12
#: How alike two hooks' commands must be, for the installer's new one to count as replacing the old one.
SAME_HOOK_RATIO = 0.7

# Merging the lines of one file.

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
