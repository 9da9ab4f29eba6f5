from ml.formats.dates import is_time_column


def depends_on(column: str) -> bool:
    return is_time_column(column)
