// Calls the server from Node: node tag.mjs http://localhost:8080 "some text"
const [server, text] = process.argv.slice(2);

const reply = await fetch(`${server}/v1/tag`, {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  // JavaScript indexes strings by UTF-16 units.
  body: JSON.stringify({ sequences: [{ text }], options: { utf16_offsets: true } }),
});
const { results, error } = await reply.json();
if (error ?? results[0].error) throw new Error(error ?? results[0].error);

for (const span of results[0].spans ?? []) {
  console.log(`${span.type}\t${text.slice(...span.utf16_offsets)}`);
}
