export const NOT_FOUND = { status: 404, body: "Not Found" };

/** Makes a request listener of a function that gives `{ status, headers, body }`, and logs each. */
export const answering = (answer) => (request, response) => {
  const { status = 200, headers, body = "" } = orFailure(() => answer(request));
  const { method, url, socket } = request;
  process.stdout.write(
    `${socket.remoteAddress} ${method} ${request.headers.host}${url} ${status}\n`,
  );
  response.writeHead(status, { "content-length": Buffer.byteLength(body), ...headers }).end(body);
};

function orFailure(answer) {
  try {
    return answer();
  } catch (error) {
    return { status: 500, body: error.message };
  }
}
