#pragma once

#include "events/rpc_header.h"
#include "protocol/xdr_reader.h"

namespace rpcscope::protocol::nfs4 {

/// Reads the arguments of a COMPOUND or CB_COMPOUND, as `call.procedure.form` says, into the rest of `call`.
/// The file handle and the slot fingerprint are set only when the main operation is known.
/// Returns the file handle that the main operation works on, if there is one.
XdrReader::Bytes decode_compound_call(XdrReader arguments, RpcCallHeader& call);

/// Whether a COMPOUND that failed did so at its SEQUENCE, or before any operation ran. `results` starts after
/// the COMPOUND's status.
bool failed_at_sequence(XdrReader results, Procedure::Form form);

/// How many slots the SEQUENCE that begins these results allows; 0 if none succeeded.
std::uint32_t granted_slots(XdrReader results, Procedure::Form form);

}  // namespace rpcscope::protocol::nfs4
