"""What a column's name says about it."""

import re

CLASS_NAMES = frozenset(
    {"label", "labels", "class", "classes", "klasse", "classe", "clase", "étiquette", "etiqueta"}
    | {"标签", "类别", "ラベル", "метка", "класс"}
)
LABEL_NAMES = (
    CLASS_NAMES | {"target", "targets"},
    frozenset(
        {"y", "outcome", "truth", "ground truth", "gold", "diagnosis", "species", "survived"}
        | {"sentiment", "fitness", "churn", "spam", "is spam", "fraud", "is fraud", "sale price"}
    ),
)
"""Names of labels, the surest first."""
LIKELY_LABEL_NAMES = frozenset(
    {"category", "topic", "intent", "tag", "tags", "type", "variety", "result", "response"}
    | {"answer", "quality", "score", "rating", "price", "stars"}
)
"""Names that labels and features both have."""
TEXT_NAMES = frozenset(
    {"text", "texts", "message", "sentence", "review", "comment", "document", "body", "content"}
    | {"title", "description", "abstract", "tweet", "headline", "文本", "本文", "текст"}
)
COST_NAMES = frozenset({"label cost", "labelling cost", "labeling cost", "annotation cost"})
SPLIT_FLAG_NAMES = frozenset({"train", "is train", "is training", "is test"})
GROUP_NAMES = frozenset({"bag", "bag id"})
SUGGESTION_NAMES = frozenset({"suggestion", "suggested label", "suggested class"})

_QUANTITIES = frozenset(
    {"quality", "score", "price", "age", "count", "amount", "total", "rings", "sales", "income"}
    | {"salary", "cost", "weight", "height", "duration", "days", "years", "quantity", "number"}
)
_OUTCOMES = frozenset(
    {"default", "defaulted", "attrition", "churn", "churned", "exited", "survived", "survival"}
    | {"died", "death", "deceased", "readmitted", "approved", "accepted", "admit", "admitted"}
    | {"subscribed", "converted", "purchased", "clicked", "deposit", "fraud", "fraudulent", "spam"}
    | {"outcome", "diagnosis", "disease", "stroke", "malignant", "failure", "decision", "verdict"}
    | {"included", "relevant", "sentiment", "polarity", "emotion", "toxic", "satisfaction"}
    | {"canceled", "cancelled", "passed", "success", "winner", "survive", "dead"}
)
_TRAITS = frozenset(
    {"sex", "gender", "race", "job", "occupation", "education", "marital", "married", "language"}
    | {"country", "region", "state", "city", "zip", "zipcode", "location", "source", "channel"}
    | {"author", "user", "annotator", "site", "store", "department", "fold", "batch", "version"}
)
_PERIODS = frozenset(
    {"year", "yr", "quarter", "month", "week", "weekday", "day", "hour", "time", "date", "season"}
)
_CODES = frozenset(
    {"code", "codes", "id", "category", "type", "topic", "intent", "cluster", "diagnosis"}
    | {"zip", "zipcode", "postcode", "sku", "naics", "sic", "account"}
)
_SEQUENCES = frozenset({"sequence", "seq", "peptide", "protein", "dna", "rna", "variant"})
_IDENTIFIERS = frozenset({"id", "uuid", "guid", "idx", "pk"})
_ROW_NUMBERS = frozenset(
    {"index", "row", "rowid", "rownames", "row number", "row names", "no", "nr", "key", ""}
    | {"serial", "serial no", "s no", "record", "userid"}
)


def plain(name: str) -> str:
    """Lower-case words: `SalePrice` and `sale_price` are both `sale price`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_familiar(name: str) -> bool:
    """Whether `name` is a usual name for a label, text or identifier column."""
    known = (*LABEL_NAMES, LIKELY_LABEL_NAMES, TEXT_NAMES, _IDENTIFIERS)
    return plain(name) not in ("spam", "fraud") and any(plain(name) in names for names in known)


def mentions_label(name: str) -> bool:
    return not LABEL_NAMES[0].isdisjoint(plain(name).split())


def mentions_class(name: str) -> bool:
    return not CLASS_NAMES.isdisjoint(plain(name).split())


def mentions_text(name: str) -> bool:
    return plain(name).rpartition(" ")[2] in TEXT_NAMES and not mentions_label(name)


def mentions_sequence(name: str) -> bool:
    return not _SEQUENCES.isdisjoint(plain(name).split())


def is_quantity(name: str) -> bool:
    return not _QUANTITIES.isdisjoint(plain(name).split()) and not mentions_class(name)


def is_identifier(name: str) -> bool:
    return plain(name) in _ROW_NUMBERS or not _IDENTIFIERS.isdisjoint(plain(name).split())


def may_be_identifier(name: str) -> bool:
    """Whether it ends as `PatientNo`, `case number` or `orderid` do."""
    ending = r"(\b(no|nr|num|nbr|number|index|key|ref|code|serial)|(?<!ac)(?<!pa)(?<!lip)id)$"
    return re.search(ending, plain(name)) is not None or name.endswith("#")


def is_code(name: str) -> bool:
    """Whether its numbers name things, as in `product code`, `topic id` or `diagnosis`."""
    return plain(name).rpartition(" ")[2] in _CODES or plain(name).startswith("icd")


def is_likely_label(name: str) -> bool:
    """Whether labels have this name as often as features do: `category`, `loan status`."""
    is_result = plain(name).rpartition(" ")[2] in ("status", "result") and not is_trait(name)
    return is_result or plain(name) in LIKELY_LABEL_NAMES


def is_outcome(name: str) -> bool:
    """Whether it names something that people set out to predict, such as `loan default`."""
    return not _OUTCOMES.isdisjoint(plain(name).split())


def is_period(name: str) -> bool:
    return not _PERIODS.isdisjoint(plain(name).split())


def is_trait(name: str) -> bool:
    """Whether it says who, where or when, which is seldom what is predicted."""
    return not _TRAITS.isdisjoint(plain(name).split()) or is_period(name)


def is_frame_index(name: str) -> bool:
    """Whether pandas or its kin made up the name for an index, when saving or loading it."""
    return re.fullmatch(r"Unnamed: 0(\.\d+)*|level_0|__index_level_\d+__|\.\.\.1", name) is not None


def is_variable(name: str) -> bool:
    """Whether it is named as a formula's variables are: `x`, `f3`, `feature_1`."""
    return re.fullmatch(r"[a-z]|(?!column)[a-z]+ ?\d+", plain(name)) is not None


def series_of(name: str) -> str | None:
    """The stem of a numbered name, such as `pixel` for `pixel_12`."""
    stem = name.rstrip("0123456789")
    return stem if stem != name else None
