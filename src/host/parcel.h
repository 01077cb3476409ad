/* Passes descriptors to another process, over a socket that keeps messages apart. */
#pragma once

#include <stdbool.h>

enum { PARCEL_DESCRIPTORS = 2 };

/** Sends copies of 1 to PARCEL_DESCRIPTORS descriptors. False, with errno, if it cannot. */
bool parcel_send(int socket, const int *fds, unsigned count);

/** Waits for a parcel; false if none can come. Places for which no descriptor arrived get -1. */
bool parcel_receive(int socket, int fds_ret[PARCEL_DESCRIPTORS]);
