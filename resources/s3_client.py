"""`aws s3 cp` and `aws s3 sync`, as vramscope uses them, for a machine that has only boto3.

capture/host/remote/s3.cpp checks for the Python 3.9 that this needs.
"""

import fnmatch
import sys
from pathlib import Path

import boto3


def bucket_and_key(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return bucket, key


def main(verb: str, source: str, target: str, *filters: str) -> None:
    client = boto3.client("s3")
    if target.startswith("s3://"):
        client.upload_file(source, *bucket_and_key(target))
        return
    bucket, prefix = bucket_and_key(source)
    if verb == "cp":
        client.download_file(bucket, prefix, target)
        return
    wanted = filters[3::2]  # After `--exclude *`, each follows an `--include`.
    folder = Path(target).resolve()
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
        for key in (entry["Key"] for entry in page.get("Contents", [])):
            path = (folder / key.removeprefix(prefix)).resolve()
            if path.is_relative_to(folder) and any(fnmatch.fnmatch(key, pattern) for pattern in wanted):
                path.parent.mkdir(parents=True, exist_ok=True)
                client.download_file(bucket, key, str(path))


try:
    main(*sys.argv[1:])
except Exception as error:
    sys.exit(str(error).replace("\n", " "))
