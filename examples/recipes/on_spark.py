"""Tags the column `text` of Parquet files: spark-submit on_spark.py MODEL INPUT OUTPUT"""

import sys

from pyspark.sql import SparkSession

import chaintag
from chaintag.frames import spark_udf

model, source, target = sys.argv[1:]
tag = spark_udf(chaintag.load(model), confidence=True)
table = SparkSession.builder.getOrCreate().read.parquet(source)
table.withColumn("result", tag("text")).select(*table.columns, "result.*").write.parquet(target)
