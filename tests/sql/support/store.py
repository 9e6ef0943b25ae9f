"""A mock of S3 on loopback, whose requests a test can watch and spoil."""

import logging
import threading

import boto3
from moto.moto_api._internal.models import moto_api_backend
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from support.files import encode


def refusal(status, code, message=""):
    return Response(f"<Error><Code>{code}</Code><Message>{message}</Message></Error>", status)


class Store:
    KEYS = "access_key_id 'the-id', secret_access_key 'the-secret', session_token 'the-token'"

    def __enter__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        self.client = boto3.client("s3", endpoint_url=self.url, region_name="us-east-1", **keys)
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _serve(self, environment, start):
        request = Request(environment)
        if "the-id" not in request.headers.get("Authorization", "the-id"):
            return self._moto(environment, start)
        self.requests.append(request)
        return (self.intercept(request) or self._moto)(environment, start)

    def clear(self):
        self.requests = []  # The database's own.
        self.intercept = lambda _: None  # May answer one of them in the store's place.
        moto_api_backend.reset()
        self.client.create_bucket(Bucket="lake")

    def write(self, key, table, **options):
        self.client.put_object(Bucket="lake", Key=key, Body=encode(table, **options))

    def read(self, key):
        return self.client.get_object(Bucket="lake", Key=key)["Body"].read()

    def names(self):
        return [entry["Key"] for entry in self.client.list_objects_v2(Bucket="lake").get("Contents", [])]
