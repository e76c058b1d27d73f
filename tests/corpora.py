"""Made-up documents, whose class shows in a few of their words."""

import numpy as np

TOPICS = {
    "cooking": ["butter", "flour", "oven", "garlic", "simmer", "dough"],
    "football": ["goal", "striker", "referee", "penalty", "league", "keeper"],
    "space": ["orbit", "rocket", "comet", "galaxy", "launch", "planet"],
}
FILLER = [f"word{number}" for number in range(300)]


def documents(count, seed=0, topical=4):
    """Return texts and their classes."""
    random = np.random.default_rng(seed)
    labels = np.resize(list(TOPICS), count)
    words = ([*random.choice(TOPICS[c], topical), *random.choice(FILLER, 12)] for c in labels)
    return [" ".join(random.permutation(each)) for each in words], labels


def write_files(folder, files):
    """Write each name's text or bytes, and return the folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
