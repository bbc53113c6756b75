import { connect } from "lading/client";
import { Greeting } from "./generated/greeter.example.com/v1.js";

const client = await connect();
const specs = {
  quiet: { message: "Good morning" },
  loud: { message: "Lunch is here", shout: true },
  eager: { message: "Are we there yet?", repeat: 9 },
};
for (const [name, spec] of Object.entries(specs)) {
  await client.resource(Greeting).apply({ metadata: { namespace: "default", name }, spec });
}
console.log(`The team has written the Greetings ${Object.keys(specs).join(", ")}.`);

await client.close();
