"""What an answer may be worth besides 0 and 1, while it is being scored."""

# UNKNOWN has no score yet, and ABSENT was not presented. OMITTED is wrong whichever way its item
# runs: it is even, like 0, but flipping its last bit to reverse the item does not make it 1.
UNKNOWN, OMITTED, ABSENT = -1, 2, 4
