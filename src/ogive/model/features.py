"""What a problem may ask of a sampler beyond the six models under fixed priors.

A sampler written without a feature in mind would ignore it and return another posterior, so it
is only given problems whose features it has declared.
"""

LEARNED_PRIORS = "learned priors"
OTHER_FAMILIES = "other item families"
CATEGORIES = "ordered categories"
FREE_POPULATION = "free populations"
FIXED_ITEMS = "fixed slopes and thresholds"

# How a user poses the problem without each feature.
WITHOUT = {
    LEARNED_PRIORS: "--priors weak",
    OTHER_FAMILIES: "--model 2pl",
    **dict.fromkeys((CATEGORIES, FREE_POPULATION, FIXED_ITEMS), "it to the sampler collapsed"),
}
ALL_FEATURES = frozenset(WITHOUT)
