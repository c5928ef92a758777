"""The one table of names. Whole numbers under these are labels, exactly as text would be."""

import re

# Each is matched against all of a name's words, in small letters and with a space between them.
_LABEL_NAMES = (
    r"(.+ )?(id|uid|code)",  # id, store_id, PassengerId, area_code
    r"zip|zipcode|postcode|postalcode|fips|sku",
    r"index|rownames|row (names|number)",
    r"unnamed 0( \d+)?",  # what pandas calls a first column without a name
    r"(우편)?번호|순번|.*코드",  # the same in Korean
)
_OF_ANOTHER = {"of", "per", "by"}  # lines_of_code counts lines


def names_labels(name: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower())
    is_listed = re.fullmatch("|".join(_LABEL_NAMES), " ".join(words))
    return bool(is_listed) and _OF_ANOTHER.isdisjoint(words[1:])
