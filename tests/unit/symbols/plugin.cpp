// A library for blocked_program to load late.

extern "C" void plugin_entry(void (*callback)()) {
    callback();
}
