"""Free text as words. Chinese and Japanese have no spaces, so characters and their pairs stand in."""

from __future__ import annotations

from separatrix.tables.libraries import pl

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"


def words(texts: pl.Series) -> pl.DataFrame:
    """Every occurrence of a word, as `row` and `word`.

    >>> words(pl.Series(["Win 免费奖!"]))["word"].to_list()
    ['win', '免', '费', '奖', '免费', '费奖']
    """
    text, pair = pl.col("text"), f"[{_UNSPACED}]{{2}}"
    # Matches cannot overlap, so the other half of the pairs are found with each run's first character gone.
    shifted = text.str.replace_all(f"[{_UNSPACED}]([{_UNSPACED}]*)", " ${1}")
    found = [
        text.str.extract_all(rf"[\w&&[^{_UNSPACED}]]+|[{_UNSPACED}]"),
        text.str.extract_all(pair),
        shifted.str.extract_all(pair),
    ]
    frame = texts.str.normalize("NFKC").str.to_lowercase().to_frame("text").with_row_index("row")
    return pl.concat([frame.select("row", word=lists).explode("word").drop_nulls() for lists in found])


def word_counts(texts: pl.Series) -> pl.Series:
    """Roughly how many words each text has."""
    return texts.str.count_matches(rf"[^\s{_UNSPACED}]*[\w&&[^{_UNSPACED}]][^\s{_UNSPACED}]*|[{_UNSPACED}]{{1,2}}")
