#include "protocol/oncrpc/nfs4_compound.h"

#include <algorithm>
#include <limits>

#include "protocol/oncrpc/fnv_hash.h"
#include "protocol/oncrpc/nfs4_operations.h"

namespace rpcscope::protocol::nfs4 {
namespace {

using Form = Procedure::Form;

std::uint32_t sequence_operation(Form form) {
    return form == Form::nfs_callback ? op::cb_sequence : op::sequence;
}

/// Servers answer a number that no operation can have as ILLEGAL. Doing the same keeps a client from forging
/// the special values of Procedure::operation.
std::uint16_t read_operation_number(XdrReader& reader) {
    const std::uint32_t number = reader.u32();
    const bool possible = number >= op::first && number <= std::numeric_limits<std::uint16_t>::max();
    return static_cast<std::uint16_t>(possible ? number : op::illegal);
}

/// Follows the handle that the client last put in place. One that the server finds, by LOOKUP, is not in the
/// call, so the directory where the path starts stands for it.
class HandleTracker {
  public:
    void apply(std::uint32_t operation, XdrReader arguments) {
        switch (operation) {
            case op::putfh: current_ = arguments.opaque(); break;
            case op::putpubfh:
            case op::putrootfh: current_ = {}; break;
            case op::savefh: saved_ = current_; break;
            case op::restorefh: current_ = saved_; break;
            default: break;
        }
    }

    [[nodiscard]] XdrReader::Bytes current() const { return current_; }

  private:
    XdrReader::Bytes current_;
    XdrReader::Bytes saved_;
};

/// A SEQUENCE's arguments and its result begin alike.
std::optional<SlotUse> read_slot_use(XdrReader& reader) {
    FnvHash session;
    session.add(reader.fixed(session_id_size));
    reader.u32();  // sequence id
    const SlotUse use{static_cast<std::uint32_t>(session.value()), reader.u32(), reader.u32()};
    return reader.ok() ? std::optional(use) : std::nullopt;
}

/// An ACL or a label is never set in passing, and may be too long for what follows it to have been copied.
bool sets_much(XdrReader setattr) {
    constexpr std::uint32_t longest_in_passing = 64;
    xdr::fields<xdr::fixed<16>, xdr::array_of<xdr::u32>>(setattr);  // stateid, bitmap
    return setattr.u32() > longest_in_passing;
}

/// Takes a COMPOUND's operations in order, up to the one that settles what it is for.
class CompoundSummary {
  public:
    CompoundSummary(Form form, std::uint32_t operation_count) : form_(form), unseen_(operation_count) {
        fingerprint_.add(operation_count);
    }

    /// No later operation can change the main one. The fingerprint stops here too, so that it does not depend
    /// on how much of the call was copied.
    [[nodiscard]] bool settled() const { return unseen_ == 0 || main_rank_ == Rank::work; }

    void add(std::uint32_t operation, Rank rank, XdrReader arguments) {
        const bool is_first = main_operation_ == Procedure::no_operation;
        if (is_first && operation == sequence_operation(form_)) add_slot(arguments);
        fingerprint_.add(operation);
        if (form_ != Form::nfs_callback) handles_.apply(operation, arguments);
        if (operation == op::setattr && sets_much(arguments)) rank = Rank::work;
        if (is_first || rank > main_rank_) {
            main_operation_ = operation;
            main_rank_ = rank;
            main_handle_ = handles_.current();
        }
        --unseen_;
    }

    [[nodiscard]] XdrReader::Bytes main_handle() const { return main_handle_; }

    void store(RpcCallHeader& call) const {
        call.procedure.operation = main_operation_;
        // The low bit keeps a real fingerprint from being 0, which means none.
        if (has_slot_) call.slot_fingerprint = fingerprint_.value() | 1U;
        call.slot_use = slot_use_;
    }

  private:
    void add_slot(XdrReader arguments) {
        XdrReader sequence = arguments;
        slot_use_ = read_slot_use(sequence);
        // The sequence id and slot id follow the session. The next two fields may differ in a retry.
        fingerprint_.add(arguments.fixed(session_id_size + 2 * XdrReader::word_size));
        has_slot_ = arguments.ok();
    }

    Form form_;
    std::uint32_t unseen_;
    std::uint32_t main_operation_ = Procedure::no_operation;
    Rank main_rank_ = Rank::session;
    XdrReader::Bytes main_handle_;
    HandleTracker handles_;
    FnvHash fingerprint_;
    bool has_slot_ = false;
    std::optional<SlotUse> slot_use_;
};

void append(OperationList& list, std::uint16_t operation) {
    if (list.count < OperationList::capacity) list.numbers[list.count++] = operation;
}

}  // namespace

XdrReader::Bytes decode_compound_call(XdrReader arguments, RpcCallHeader& call) {
    const Form form = call.procedure.form;
    call.procedure.operation = Procedure::truncated_operation;

    arguments.opaque();  // tag
    const std::uint32_t minor_version = arguments.u32();
    if (arguments.ok()) call.minor_version = minor_version;
    if (form == Form::nfs_callback) arguments.u32();  // callback_ident
    const std::uint32_t count = arguments.u32();
    if (!arguments.ok()) return {};

    CompoundSummary summary(form, count);
    for (std::uint32_t index = 0; index < count; ++index) {
        const std::uint16_t operation = read_operation_number(arguments);
        if (!arguments.ok()) break;
        const OperationInfo& info = find_operation(form, operation);
        append(call.operations, operation);
        if (!summary.settled()) summary.add(operation, info.rank, arguments);
        info.skip_arguments(arguments);
    }
    call.operations.left_out = static_cast<std::uint8_t>(std::min(count - call.operations.count, 255U));
    if (!summary.settled()) return {};
    summary.store(call);
    return summary.main_handle();
}

bool failed_at_sequence(XdrReader results, Form form) {
    results.opaque();  // tag
    const std::uint32_t count = results.u32();
    if (!results.ok()) return false;
    if (count == 0) return true;
    const std::uint32_t operation = results.u32();
    const std::uint32_t status = results.u32();
    return operation == sequence_operation(form) && status != 0;
}

std::uint32_t granted_slots(XdrReader results, Form form) {
    results.opaque();  // tag
    if (results.u32() == 0 || results.u32() != sequence_operation(form) || results.u32() != 0) return 0;
    const std::optional<SlotUse> granted = read_slot_use(results);
    // A client keeps to the target too, which a server lowers before it takes slots away.
    const std::uint32_t target = results.u32();
    return granted && results.ok() ? std::min(granted->highest_in_use, target) + 1 : 0;
}

}  // namespace rpcscope::protocol::nfs4
