FROM scratch
COPY tool /
