#pragma once

namespace filprove::server {

// From now on, what gRPC and protobuf have to say goes to our log, with its level, format and escaping.
void adopt_grpc_log();

}  // namespace filprove::server
