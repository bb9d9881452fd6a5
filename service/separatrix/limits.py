"""Limits on requests. Each is a setting, and is checked before the memory that it guards is allocated."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

from separatrix.common.errors import TooLarge

MB = 1 << 20


class Limits(BaseModel):
    max_json_bytes: PositiveInt = 32 * MB
    max_file_bytes: PositiveInt = 1024 * MB
    max_expansion: PositiveInt = 250
    max_cells_per_value: PositiveInt = 16
    max_nesting: PositiveInt = 32
    max_columns: PositiveInt = 20_000
    max_cells: PositiveInt = 500_000_000
    max_scores: PositiveInt = 200_000_000
    max_parts: PositiveInt = 1_000
    max_classes: PositiveInt = 1_000
    max_weights: PositiveInt = 10_000_000
    max_sparse_index: PositiveInt = 5_000_000
    max_kernel_rows: PositiveInt = 100_000
    max_exact_work: PositiveInt = 5_000_000
    max_trace_bytes: PositiveInt = 1024 * MB
    max_page_size: PositiveInt = 10_000
    max_explained_terms: PositiveInt = 2_000_000
    max_queued_jobs: PositiveInt = 64
    max_fit_seconds: PositiveFloat = 600
    max_proof_seconds: PositiveFloat = 30

    def check(self, name: str, amount: float, what: str, remedy: str = "Send less") -> None:
        limit = getattr(self, name)
        if amount > limit:
            raise TooLarge(
                "too_large",
                f"{what}: {amount:,} is over the limit of {limit:,}. {remedy}, "
                f"or raise SEPARATRIX_{name.upper()} on the server.",
            )
