"""Open an S3 bucket wherever it is, and read the causes that Arrow gives only as text."""

import os
import re

from pyarrow import fs

from specsweep.errors import InputError

RETRIES = 9  # the pauses double from 50 ms, and come to 13 s

_OUTAGE = re.compile(
    r"AWS Error (NETWORK_CONNECTION|SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE"
    r"|REQUEST_TIMEOUT|\w+ \(HTTP status (429|5\d\d)\))"
)
_PERMISSIONS = {
    "HeadBucket": "s3:ListBucket",
    "ListObjectsV2": "s3:ListBucket",
    "HeadObject": "s3:GetObject",
    "GetObject": "s3:GetObject",
    "PutObject": "s3:PutObject",
    "CreateMultipartUpload": "s3:PutObject",
    "DeleteObject": "s3:DeleteObject",
}


def is_outage(error: Exception) -> bool:
    """Whether the service or the network failed, which is no fault of the request."""
    return bool(_OUTAGE.search(str(error)))


def denial(error: Exception) -> str | None:
    """What the credentials need, if S3 has refused them."""
    denied = re.search(r"AWS Error ACCESS_DENIED during (\w+) operation", str(error))
    if denied is None:
        return None
    needed = _PERMISSIONS.get(denied[1], f"for {denied[1]}")
    return f"S3 denied access; it takes credentials with the permission {needed} ({error})"


def _client(region: str | None) -> fs.FileSystem:
    return fs.S3FileSystem(
        region=region,
        endpoint_override=os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL"),
        allow_delayed_open=True,  # sends a small file as one request
        # The "standard" strategy shares a small budget of retries among parallel requests.
        retry_strategy=fs.AwsDefaultS3RetryStrategy(max_attempts=RETRIES),
    )


def connect(uri: str) -> tuple[fs.FileSystem, str]:
    """A client in the bucket's own region, and the path within S3."""
    scheme, _, path = uri.partition("://")
    path = path.strip("/")
    if scheme.lower() != "s3" or not path:
        raise InputError(f"{uri}: results go to a folder or to s3://BUCKET/PREFIX")
    client = _client(os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION"))
    try:
        client.get_file_info(path.partition("/")[0])
    except OSError as error:
        if elsewhere := re.search(r"bucket is located in '([\w-]+)'", str(error)):
            return _client(elsewhere[1]), path
        if not denial(error):  # credentials may be good for the prefix alone
            raise
    return client, path
