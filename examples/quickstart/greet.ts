import { connect } from "lading/client";
import { Greeting } from "./generated/greeter.example.com/v1.js";

const client = await connect();
const greetings = client.resource(Greeting);
const metadata = { namespace: "default", name: "hello" };

await greetings.apply({ metadata, spec: { message: "Hello from the generated client" } });
const { spec } = await greetings.get(metadata);
console.log(`Greeting hello says "${spec.message}", and the server set repeat to ${spec.repeat}.`);

await client.close();
