#pragma once

// Starts the callback service: a fileserver calls a new client back before it serves it.
void serve_callbacks(void);
