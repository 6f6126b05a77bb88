#include "output/record_json.h"

#include <array>
#include <charconv>
#include <concepts>

#include "output/safe_text.h"
#include "report/units.h"

namespace rpcscope {
namespace {

void append_json(std::string& out, const LockRecord& lock);
void append_json(std::string& out, const WaitRecord& wait);
void append_json(std::string& out, const HolderRecord& holder);
void append_json(std::string& out, const RxDetails& rx);
using rpcscope::append_json;

void append_json(std::string& out, std::string_view text) {
    append_json_string(out, text);
}

template <std::integral Integer>
void append_json(std::string& out, Integer value) {
    if constexpr (std::same_as<Integer, bool>) {
        out += value ? "true" : "false";
    } else {
        std::array<char, 24> digits{};
        const char* const end = std::to_chars(digits.begin(), digits.end(), value).ptr;
        out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
    }
}

template <typename Item>
void append_json(std::string& out, const std::vector<Item>& items) {
    out += '[';
    for (const Item& item : items) {
        if (out.back() != '[') out += ',';
        append_json(out, item);
    }
    out += ']';
}

/// Writes one object's members. Keys are this program's own, and need no escaping.
class Object {
  public:
    explicit Object(std::string& out) : out_(out) { out_ += '{'; }

    template <typename Value>
    void add(std::string_view key, const Value& value) {
        if (out_.back() != '{') out_ += ',';
        out_ += '"';
        out_ += key;
        out_ += "\":";
        append_json(out_, value);
    }

    /// An empty value has no key.
    template <typename Value>
    void add(std::string_view key, const std::optional<Value>& value) {
        if (value) add(key, *value);
    }

    void close() { out_ += '}'; }

  private:
    std::string& out_;
};

void add_name(Object& object, const ProcedureName& name) {
    object.add("program", name.program);
    object.add("version", name.version);
    object.add("procedure", name.procedure);
    object.add("operation", name.operation);
}

void add_wait(Object& object, const WaitRecord& wait) {
    object.add("phase", name_of(wait.phase));
    object.add("wait_ns", wait.duration.count());
    object.add("system_call", wait.system_call);
    object.add("lock", wait.lock);
    object.add("stack", wait.stack);
    object.add("awaited", wait.awaited);
    if (wait.holder) object.add("holder", *wait.holder);
}

void add_thread(Object& object, const ThreadRecord& thread) {
    object.add("pid", thread.pid);
    object.add("tid", thread.tid);
    object.add("name", thread.name);
}

void add_request(Object& object, const CallRecord& call) {
    object.add("id", call.id);
    object.add("role", name_of(call.role));
    object.add("pid", call.pid);
    object.add("protocol", name_of(call.protocol));
    object.add("transport", name_of(call.transport));
    object.add("local", call.local);
    object.add("peer", call.peer);
    object.add("xid", call.xid);
    object.add("rx", call.rx);
    object.add("parent", call.parent);
    object.add("uid", call.uid);
    add_name(object, call.name);
    object.add("program_number", call.program_number);
    object.add("procedure_number", call.procedure_number);
    object.add("minor_version", call.minor_version);
    if (call.name.operation) object.add("operations", call.operations);
    object.add("object", call.object);
}

void append_json(std::string& out, const LockRecord& lock) {
    Object object(out);
    object.add("name", lock.name);
    object.add("address", address_text(lock.address));
    object.add("kind", name_of(lock.kind));
    object.close();
}

void append_json(std::string& out, const WaitRecord& wait) {
    Object object(out);
    object.add("tid", wait.tid);
    object.add("count", wait.count);
    add_wait(object, wait);
    object.close();
}

void append_json(std::string& out, const RxDetails& rx) {
    Object object(out);
    object.add("epoch", rx.epoch);
    object.add("cid", rx.cid);
    object.add("call", rx.call_number);
    object.add("resends_sent", rx.resends_sent);
    object.add("resends_received", rx.resends_received);
    object.add("resends_spurious", rx.resends_spurious);
    object.add("busy_packets", rx.busy_packets);
    object.add("abort_throttled", rx.abort_throttled);
    if (rx.owed_by) object.add("owed_by", name_of(*rx.owed_by));
    object.close();
}

void append_json(std::string& out, const HolderRecord& holder) {
    Object object(out);
    add_thread(object, holder.thread);
    object.add("stack", holder.stack);
    object.add("released", holder.released);
    object.add("call", holder.call);
    object.add("doing", name_of(holder.doing));
    object.add("blocked_in", holder.blocked_in);
    object.close();
}

}  // namespace

void append_json(std::string& out, const ThreadRecord& thread) {
    Object object(out);
    add_thread(object, thread);
    object.close();
}

void append_json(std::string& out, const CallLink& call) {
    Object object(out);
    object.add("id", call.id);
    object.add("xid", call.xid);
    object.add("peer", call.peer);
    add_name(object, call.name);
    object.close();
}

void append_json(std::string& out, const RoundTrips& trips) {
    Object object(out);
    object.add("min", trips.min.count());
    object.add("mean", trips.mean().count());
    object.add("max", trips.max.count());
    object.close();
}

void append_json(std::string& out, const PhaseTimes& phases) {
    Object object(out);
    for (const Phase phase : all_phases) {
        if (phases[phase] != Duration{}) object.add(name_of(phase), phases[phase].count());
    }
    object.close();
}

void append_json(std::string& out, const CallRecord& call) {
    Object object(out);
    add_request(object, call);
    object.add("outcome", name_of(call.outcome));
    object.add("status", call.status);
    object.add("start", timestamp_text(call.start));
    if (!call.arrival_seen) object.add("arrival_seen", false);
    object.add("total_ns", call.phases.total().count());
    object.add("phases_ns", call.phases);
    object.add("request_bytes", call.request_bytes);
    object.add("reply_bytes", call.reply_bytes);
    object.add("resends", call.resends);
    // TCP's estimate belongs to the connection, and is in its peer's row.
    if (call.rx && call.round_trips.samples > 0) object.add("rtt_ns", call.round_trips);
    if (!call.waits.empty()) object.add("waits", call.waits);
    if (call.open) {
        object.add("phase", name_of(call.open->phase));
        object.add("thread", call.open->thread);
        object.add("blocked_in", call.open->wait);
    }
    object.close();
}

void append_json(std::string& out, const BlockedThreadRecord& blocked) {
    Object object(out);
    add_thread(object, blocked.thread);
    add_wait(object, blocked.wait);
    object.add("began_before_trace", blocked.began_before_trace);
    object.add("call", blocked.call);
    object.close();
}

}  // namespace rpcscope
