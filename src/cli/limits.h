/* Living within the limits that `ulimit` sets. They are never changed, since a command that
 * whystall starts must inherit them. */
#pragma once

#include "base/error.h"

/** Fails if the stack is too small for whystall, or if it may not take @megabytes of memory. */
bool limits_check(unsigned megabytes, GError **error);

/** From now on, a failure of GLib to allocate ends whystall with a message and @status. */
void limits_guard(int status);
