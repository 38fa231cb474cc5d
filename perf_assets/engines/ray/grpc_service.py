"""The gRPC service of the benchmark's apps. Its messages are protobuf's own wrappers, so no code is generated."""

import grpc
from google.protobuf.wrappers_pb2 import StringValue

SERVICE, METHOD = "perf_assets.Benchmark", "grpc_call"


def register(servicer: object, server: grpc.Server) -> None:
    """For Serve's `grpc_servicer_functions`."""
    handler = grpc.unary_unary_rpc_method_handler(
        getattr(servicer, METHOD), StringValue.FromString, StringValue.SerializeToString
    )
    server.add_generic_rpc_handlers((grpc.method_handlers_generic_handler(SERVICE, {METHOD: handler}),))
