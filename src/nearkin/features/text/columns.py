"""Rows with free text as cells: one sparse matrix of the other columns' cells, then term counts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin.errors import InputError
from nearkin.features.columns import Cells, Columns, read_training
from nearkin.features.text.vocabulary import Vocabulary, learn_vocabulary
from nearkin.features.text.weights import Csr
from nearkin.features.text.words import TAG_WEIGHTS
from nearkin.stored import stored
