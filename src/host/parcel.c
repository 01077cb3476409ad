#include "host/parcel.h"

#include <string.h>
#include <sys/socket.h>

/* A message of one byte, with descriptors beside it. */
struct parcel {
    struct msghdr message;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(PARCEL_DESCRIPTORS * sizeof(int))];
};

static struct cmsghdr *parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){.vector = {&parcel->byte, 1}};
    parcel->message = (struct msghdr){.msg_iov = &parcel->vector,
                                      .msg_iovlen = 1,
                                      .msg_control = parcel->control,
                                      .msg_controllen = sizeof parcel->control};
    return (struct cmsghdr *)parcel->control;
}

bool parcel_send(int socket, const int *fds, unsigned count)
{
    struct parcel parcel;
    struct cmsghdr *header = parcel_init(&parcel);
    *header = (struct cmsghdr){CMSG_LEN(count * sizeof *fds), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fds, count * sizeof *fds);
    return sendmsg(socket, &parcel.message, MSG_NOSIGNAL) >= 0;
}

bool parcel_receive(int socket, int fds_ret[PARCEL_DESCRIPTORS])
{
    struct parcel parcel;
    struct cmsghdr *header = parcel_init(&parcel);
    if (recvmsg(socket, &parcel.message, 0) <= 0)
        return false;
    memset(fds_ret, -1, PARCEL_DESCRIPTORS * sizeof *fds_ret);
    if (header->cmsg_type == SCM_RIGHTS)
        memcpy(fds_ret, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return true;
}
