export { AwsSite as default } from "./aws-site";
