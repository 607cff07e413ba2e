"""What an answer may be worth besides 0 and 1, while it is being scored."""

# An omitted answer is wrong whichever way its item runs.
UNKNOWN, OMITTED, ABSENT = -1, 2, 4
