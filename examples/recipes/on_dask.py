"""Tags the column `text` of Parquet files, as JSON lines: python on_dask.py MODEL INPUT OUTPUT"""

import sys

import dask.dataframe
from dask.distributed import Client

import chaintag
from chaintag.frames import META, tag_column

if __name__ == "__main__":
    model, source, target = sys.argv[1:]
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
        table = dask.dataframe.read_parquet(source)
        results = table["text"].map_partitions(tag_column, chaintag.load(model), True, meta=META)
        table.assign(**{name: results[name] for name in META}).to_json(target, lines=True)
