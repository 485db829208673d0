"""A real cluster of two executor processes on this machine, and a meter for what its jobs move."""

import os
import sys
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import pyarrow.parquet as pq
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema


def start(folder, java_options=""):
    os.environ.update(
        SPARK_HOME=os.path.dirname(pyspark.__file__),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_LOCAL_DIRS=str(folder),
        SPARK_WORKER_DIR=str(folder),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(folder),
        "spark.locality.wait": "0",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.driver.extraJavaOptions": java_options,
        "spark.executor.extraJavaOptions": java_options,
        # A loaded machine must not look like a lost one, and a lost one should not be asked again.
        "spark.network.timeout": "600s",
        "spark.worker.timeout": "600",
        "spark.python.authenticate.socketTimeout": "600s",
        "spark.shuffle.io.maxRetries": "0",
    }
    spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def load(spark, table, folder, files=2):
    """The table as a frame on Parquet files, so that it does not come from the driver."""
    path = folder / uuid.uuid4().hex
    path.mkdir()
    size = table.num_rows // files + 1
    for file in range(files):
        pq.write_table(table.slice(file * size, size), path / f"{file}.parquet")
    return spark.read.schema(from_arrow_schema(table.schema)).parquet(str(path))


@contextmanager
def meter(spark):
    """Once the block ends, has the sums over the stages that it ran."""
    context, group, sums = spark.sparkContext, uuid.uuid4().hex, SimpleNamespace()
    context.setJobGroup(group, "metered")
    yield sums
    context.setJobGroup("", "")
    java, tracker = context._jsc.sc(), context.statusTracker()
    java.listenerBus().waitUntilEmpty(600_000)
    numbers = {
        stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds
    }
    stages = [java.statusStore().lastStageAttempt(number) for number in sorted(numbers)]
    sums.stages = [stage for stage in stages if stage.numCompleteTasks()]
    sums.shuffled = sum(stage.shuffleWriteBytes() for stage in stages)
    sums.to_driver = sum(stage.resultSize() for stage in stages)
